from metatd.storage import file


def learnt(path):
    """A model's bytes, less what says where its data came from."""
    pipeline = file.read(path).pipeline
    training = pipeline.training.replace(columns=pipeline.training.columns.replace(unnamed=0))
    return b"".join(file.pieces(pipeline.replace(recipe=None, training=training)))


def with_its_old_promise(path, folder):
    """A copy of a format 1 model that makes the promise that it made then.

    The stored answers have statuses, and this lets them be compared whole.
    """
    pipeline = file.read(path).pipeline
    record = pipeline.held_out and pipeline.held_out.replace(counts_copies=False)
    file.write(pipeline.replace(held_out=record), folder / path.name)
    return folder / path.name
