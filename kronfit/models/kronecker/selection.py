"""Model selection for `size="auto"` and `levels="auto"`, by penalized marginal likelihood."""

import math
from collections.abc import Callable
from dataclasses import replace

from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.marginal_likelihood import estimate_log_marginal_likelihood
from kronfit.models.kronecker.mle import LikelihoodEstimate
from kronfit.models.kronecker.result import Candidate


def select_layout(
    candidate_layouts: list[list[Layout]], fit_layout: Callable[[Layout, bool], LikelihoodEstimate]
) -> tuple[LikelihoodEstimate, list[Candidate]]:
    """For each size, increase the levels while the score increases. Return the best fit and all scores.

    A later layout must be better by more than the error of the scores. The second argument of `fit_layout`
    is `is_screening_fit`.
    """
    candidates: list[Candidate] = []
    best: tuple[Candidate, LikelihoodEstimate] | None = None
    for layouts in candidate_layouts:
        previous_score = -math.inf
        for layout in layouts:
            estimate = fit_layout(layout, True)
            if estimate.problem.context.is_past_deadline:
                return best[1] if best else estimate, candidates
            candidates.append(candidate := _score_candidate(estimate))
            if best is None or candidate.score - best[0].score > math.hypot(
                candidate.score_error, best[0].score_error
            ):
                best = candidate, estimate
            if candidate.score < previous_score:
                break
            previous_score = candidate.score
    assert best is not None
    problem = best[1].problem
    is_final = (
        problem.layout.size == 2
        and problem.sweep_limit == replace(problem, is_screening_fit=False).sweep_limit
    )
    final = best[1] if is_final else fit_layout(problem.layout, False)
    return best[1] if final.problem.context.is_past_deadline else final, candidates


def _score_candidate(estimate: LikelihoodEstimate) -> Candidate:
    problem, layout = estimate.problem, estimate.problem.layout
    step_count = max(20, problem.sweep_limit // 3)
    upper, lower = problem.map_chains(
        lambda reverse: estimate_log_marginal_likelihood(
            problem, estimate.theta, estimate.assignment, step_count, reverse
        ),
        [True, False],
    )
    penalty = layout.parameter_count / 2 * math.log(problem.edge_count)  # The Bayesian information criterion.
    # The two biases mostly cancel in the mean. The variance of the remainder is approximately their sum.
    return Candidate(
        size=layout.size,
        levels=layout.levels,
        score=(upper + lower) / 2 - penalty,
        score_error=math.sqrt(abs(upper - lower)),
    )
