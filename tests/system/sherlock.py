"""The study of 17 people who watched Sherlock (Chen et al., 2017), in posterior medial cortex."""

from harness import DATA

FOLDER = DATA / "sherlock"
SUBJECTS = [f"{number:02}" for number in range(1, 18)]
RUNS = [946, 1030]
TR = 1.5
BANDS = {
    "scene": ["indoor", "music", "written_words"],
    "social": [
        "speaking",
        "n_persons",
        "sherlock_onscreen",
        "john_onscreen",
        "sherlock_speaking",
        "john_speaking",
    ],
    "affect": ["arousal", "valence"],
}
UNIQUE = {
    "social": ["social"],
    "social_affective": ["social", "affect"],
    "speaking": ["social:speaking"],
    "arousal": ["affect:arousal"],
    "music": ["scene:music"],
}
