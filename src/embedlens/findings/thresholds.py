"""Every threshold that decides a finding, a verdict or advice, each with its reason."""

# How much a finding matters. Severity runs from 0, where the picture does not mislead, to 1.
SEVERE = 0.5  # a reader would draw a wrong conclusion about a whole group
MISLEADING = 0.15  # below this a finding is a remark: a true split, a size, PCA's crowding
