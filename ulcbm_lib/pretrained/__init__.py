"""The language model, the encoder and the detector, behind a cache."""

# A back end is one file with an `Encoder` or a `Detector`, and one line here.
ENCODERS = {
    "siglip": "ulcbm_lib.pretrained.siglip:Siglip",
    "open_clip": "ulcbm_lib.pretrained.clip:Clip",
}
DETECTORS = {
    "owlvit": "ulcbm_lib.pretrained.owlvit:OwlVit",
    "grounding_dino": "ulcbm_lib.pretrained.grounding_dino:GroundingDino",
}
