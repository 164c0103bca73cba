"""Language model, detector and encoder: one small interface each, one file a back end."""
