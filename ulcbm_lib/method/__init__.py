"""The mathematics: tensors in, tensors out. Nothing here touches a file or a pretrained model."""
