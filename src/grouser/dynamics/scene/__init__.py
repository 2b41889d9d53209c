"""Several rovers and movable objects together: their contacts, and the loop that steps them all."""
