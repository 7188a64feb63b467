"""Speed and memory, each beside a peer that is checked to give the same counts."""
