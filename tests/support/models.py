from metatd.storage import file


def learnt(path):
    """A model's bytes, less the recipe, which names the files that it was trained on."""
    return b"".join(file.pieces(file.read(path).pipeline.changed(recipe=None)))
