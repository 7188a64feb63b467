"""What a JVM says about its heap."""
