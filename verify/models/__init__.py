"""Models: settings and a random stream in, named quantities out."""
