"""Plays a plan in a participant's own browser. page/ is the player, and the rest feeds it and keeps its answers."""
