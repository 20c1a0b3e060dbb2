"""What Python users and the commands call. Only here are several stages joined."""
