"""What each exported column means, in the form that BIDS asks for."""

Descriptions = dict[str, dict[str, object]]

TRIAL_COLUMNS: Descriptions = {
    "trial": {"Description": "Position in the session, from 1."},
    "repetition": {"Description": "1 the first time that this participant saw the image, 2 the second, and so on."},
    "stimulus": {"Description": "Name of the image."},
    "stim_file": {"Description": "The image's file, within stimuli/."},
    "stimulus_sha256": {"Description": "SHA-256 of the image's 8-bit pixels, row by row."},
    "filter_width": {"Description": "SD of the noise's Gaussian envelope in frequency.", "Units": "cycles/image"},
    "phase": {"Description": "learn: timed study; test: old or new; rating: typicality."},
    "identity": {"Description": "Whose face was shown."},
    "view": {"Description": "The view that was shown: full, three_quarter or profile."},
    "status": {"Description": "Whether the face was among those learned (old) or not (new)."},
    "exposure_s": {"Description": "Measured time on screen, over all showings of a learning trial.", "Units": "s"},
    "response": {
        "Description": "Counting: the number of faces seen, where 9 means nine or more. "
        "Recognition: old or new, or a rating from 1 (unusual) to 3 (very typical)."
    },
    "response_time": {"Description": "From the image's onset to the key press.", "Units": "s"},
    "interruptions": {
        "Description": "How often a pause, a stop or another window broke into the trial. "
        "The response time runs from the last onset."
    },
}

PARTICIPANT_COLUMNS: Descriptions = {
    "original_id": {"Description": "The participant's ID in the study."},
    "observer_kind": {
        "Description": "Where the answers came from.",
        "Levels": {"human": "A person.", "simulated": "A generative model."},
    },
    "gender": {"Description": "Gender, as entered at the start of the session."},
    "fov": {
        "Description": "Field of view.",
        "Levels": {"full": "The image filled the screen's height.", "half": "The image filled half of it."},
    },
    "seed_group": {"Description": "Which of the independently generated image sets the participant saw."},
    "learn_view": {"Description": "The view in which the faces were learned."},
    "rotation": {"Description": "Which of the six assignments of face sets to test roles was used."},
    "rating_view": {"Description": "The view in which typicality was rated, if it was."},
    "status": {
        "Description": "Whether the session reached its end.",
        "Levels": {"complete": "Every trial was answered.", "incomplete": "The session stopped early."},
    },
}
