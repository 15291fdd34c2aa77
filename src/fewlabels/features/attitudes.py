"""Directions in a sentence model's space along which a text's attitude changes, whatever its topic.

Topics take up most of an embedding, so a few labels cannot find sentiment, emotion or courtesy in it. The
same attitudes, expressed about many subjects, show where those lie. The phrases were written by a model.
"""

from collections.abc import Callable, Sequence

from fewlabels.pool import Floats

_SUBJECTS = (
    "the service",
    "this film",
    "the government",
    "my day",
    "the new update",
    "that team",
    "the food",
)
_PHRASES = {
    "praise": ("{} is excellent, really great", "I love {}", "{} was wonderful, highly recommended"),
    "blame": ("{} is terrible, really bad", "I hate {}", "{} was awful, a waste of time"),
    "report": ("{} is scheduled for Tuesday", "a report on {} was published", "here are details of {}"),
    "anger": ("I am furious about {}", "{} is an outrage, damn it", "so annoyed and fed up with {}"),
    "sadness": ("I feel so sad about {}", "{} left me depressed and lonely", "heartbroken, crying over {}"),
    "joy": ("so happy about {}!", "haha, {} made me laugh", "excited and delighted with {}"),
    "hope": ("I am hopeful that {} will get better", "never give up on {}", "stay positive, believe in {}"),
    "fear": ("I am scared of {}", "nervous and worried about {}", "{} is a serious danger"),
    "surprise": ("wow, I did not expect {}", "{} was a shock", "how strange {} is"),
    "courtesy": ("thank you very much for {}", "could you please help with {}?", "sorry to ask about {}"),
    "insult": ("only an idiot likes {}", "shut up about {}, you moron", "{} is stupid, disgusting crap"),
    "support": ("I agree with {}", "we must support {}", "the evidence shows that {} is right"),
    "denial": ("I disagree with {}", "{} is a myth and a lie", "there is no evidence for {}"),
    "urgency": ("urgent: fix {} immediately", "{} has failed, we need help now", "still waiting for {}"),
}
N_ATTITUDES = len(_PHRASES)


def attitude_directions(embed: Callable[[Sequence[str]], Floats]) -> Floats:
    """Attitudes × width: how far each attitude's mean embedding lies from the mean of all."""
    texts = [phrase.format(subject) for each in _PHRASES.values() for phrase in each for subject in _SUBJECTS]
    means = embed(texts).reshape(len(_PHRASES), len(texts) // len(_PHRASES), -1).mean(axis=1)
    return means - means.mean(axis=0)
