"""Fast forms of the ops on images. They compute what the ops define: a first reading skips them."""
