"""How much of a user's input is accepted. Each limit is checked before the long work."""

PIXELS = 260_000_000  # of one image; phones reach 200 million
IMAGE_BYTES = 2 * 2**30
FOLDER_DEPTH = 32  # below the folder of images
CLASSES = 1_000
CONCEPTS = 4_000  # in all
CONCEPTS_A_CLASS = 500
LISTS = 200_000  # classes times concepts, where `located` looks for parts
CELLS = 25_000_000  # its training images, times its classes and concepts together
TEXT_BYTES = 32 * 2**20  # of a concept file, or a file of checked labels
