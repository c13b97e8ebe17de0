"""Fill in what results stored by release 0.1.0 lack, from what they have. The file itself is never changed."""

from verify.results.folder import rerun_option
from verify.results.glossaries import glossary_of
from verify.results.records import ClaimRecord, StudyRecord

NOT_THE_TALKS = "This is not a claim of the talk."
FEATURED = (
    "bias.step-size",
    "variance.noise",
    "figure.double-descent",
    "figure.decomposition",
    "data.held-out",
)
TOPICS = {
    "assumptions": "Cases outside the assumptions",
    "attention": "Kernel approximation and linear attention",
    "bias": "The Bias bound and its parts",
    "covariance": "How the covariance varies with W",
    "decomposition": "The split into Bias and Variance",
    "kernel": "Kernel approximation and linear attention",
    "mnist": "Double descent on MNIST",
    "moments": "The fourth-moment condition",
    "prediction": "Predictions",
    "prediction.comparison": "The talk's table of related work",
    "repaired": "Repaired bounds",
    "sgd": "The width, and SGD against the min-norm fit",
    "shape": "The width, and SGD against the min-norm fit",
    "spectrum": "The spectrum of the mean covariance",
    "variance": "The Variance bound and its parts",
}


def upgraded(results: StudyRecord) -> StudyRecord:
    if any("topic" in claim.model_fields_set for claim in results.claims):
        return results
    is_talk = bool(results.study.preset)
    claims = [_claim(claim, is_talk) for claim in results.claims]
    study = results.study
    if is_talk or study.definition:  # that release had one model
        study = study.model_copy(update={"notation": [glossary_of("random-features")]})
    return results.model_copy(update={"study": study, "claims": claims})


def _claim(claim: ClaimRecord, is_talk: bool) -> ClaimRecord:
    prefix = claim.id.split(".")[0]
    is_kernel_check = is_talk and prefix in ("kernel", "attention")
    reruns_one_claim = "--claims" in claim.command
    keys = {
        "own": claim.origin == NOT_THE_TALKS or is_kernel_check,
        "topic": TOPICS.get(claim.id, TOPICS.get(prefix, "")) if is_talk else "",
        "featured": claim.featured or claim.id in FEATURED,
        "command": f"{claim.command} {rerun_option(claim.id)}" if reruns_one_claim else claim.command,
    }
    return claim.model_copy(update=keys)
