"""Precision and recall of the pilot's craters and rocks, on the ground that it was built for and on other ground."""
