"""The result tables that have a figure."""

DRAWN_IN = {  # each module of `plots`, and the tables that it has a function for
    "concepts": "concept_pools detector_scores concept_counts pastes",
    "validity": "validity binding_loss level_sweep dropped_concepts",
    "pictures": "concept_set",
    "accuracy": "accuracy concept_auc class_sets prediction_accuracy",
    "compliance": "cca_vs_nec",
    "intervals": "intervals leads backbone backbone_leads",
    "uncertainty": "occlusion_uncertainty occlusion_sizes occlusion_parts transformations "
    "uncertainty_changes uncertainty_deciles intervention",
    "truth": "concept_truth located_designs located_checks located_shortcut",
    "ablations": "ablations occlusion_trunks",
    "meaning": "explanations label_truth corrections",
}
FIGURES = {name: module for module, names in DRAWN_IN.items() for name in names.split()}
