"""The third set: fourteen faults and six healthy runs, model-labelled and held out."""
