"""The web service of `metatd serve`, and its page.

`launch.serve` checks the settings, and `workers` runs the application that `app` builds.
A request passes `security`, then reaches one of the `routes`. That takes a model from the
`registry`, and has its texts predicted through `batching`.
"""
