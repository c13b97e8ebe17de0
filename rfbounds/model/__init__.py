"""What is studied. Internal: the public way in is `rfbounds.Problem`."""
