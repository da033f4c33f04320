"""The main job (encode, validate, choose), the fitted model and its file."""
