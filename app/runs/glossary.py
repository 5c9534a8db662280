"""What the words on a badge mean."""

MEANINGS = {
    "clean": "The checks that were made found nothing",
    "benign": "Only noise or information: results and speed are unaffected",
    "hazard": "It works here, but has a defect that shows in another setting",
    "unknown": "A check could not be made, or an error is not recognised",
    "inconclusive": "Part of it could not be checked, so it is not shown to be fine",
    "degraded": "No wrong result was found, but speed, memory or a device was lost",
    "fatal": "It fails, or optimisation makes its results wrong",
}
# A run's status is about our work, and a verdict about the model.
STATUS_LABELS = {"failed": "no verdict"}
