"""The web service of `metatd serve`, the app of `metatd open`, and their pages.

`launch.serve` checks the settings, and `workers` runs the application that `app` builds.
A request passes `security`, then reaches one of the `routes`. That takes a model from the
`registry`, and has its texts predicted through `batching`.

`opening.open` runs the application that `project_app` builds, with the routes in `routes.project`.
"""
