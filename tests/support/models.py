from metatd.storage import file


def learnt(path):
    """A model's bytes, less what says where its data came from."""
    pipeline = file.read(path).pipeline
    training = pipeline.training.changed(columns=pipeline.training.columns.changed(unnamed=0))
    return b"".join(file.pieces(pipeline.changed(recipe=None, training=training)))
