"""What goes into the results folder: pages, tables and the journal."""
