"""The talk's Bias and Variance for ReLU features, with all trials of a block on one axis."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def simulate(rng, n: int, m: int, d: int, size, gamma0=0.2, zeta=0.0, tau=1.0):
    generator = torch.Generator(DEVICE).manual_seed(int(rng.integers(2**63)))

    def normal(*shape):
        return torch.randn(size, *shape, generator=generator, device=DEVICE)

    W = normal(m, d) / d**0.5
    # Column 0 is θ − θ* without label noise, and column 1 is what the noise adds to θ.
    error = torch.zeros(size, m, 2, device=DEVICE)
    error[:, :, 0] = -(m**-0.5)
    average = torch.zeros_like(error)
    noisy = torch.tensor([0.0, tau], device=DEVICE)
    for t in range(1, n + 1):
        average += error / n
        phi = torch.relu(W @ normal(d, 1)) / m**0.5
        error += gamma0 * t**-zeta * phi * (noisy * normal(1, 1) - phi.mT @ error)

    # Σ = E φφᵀ is the arc-cosine kernel of W's rows.
    lengths = W.norm(dim=2, keepdim=True) * W.norm(dim=2, keepdim=True).mT
    angles = torch.arccos((W @ W.mT / lengths).clamp(-1, 1))
    Sigma = lengths * (angles.sin() + (torch.pi - angles) * angles.cos()) / (2 * torch.pi * m)
    risks = (average * (Sigma @ average)).sum(dim=1)
    return {"bias": risks[:, 0], "variance": risks[:, 1]}


simulate.batched = True
