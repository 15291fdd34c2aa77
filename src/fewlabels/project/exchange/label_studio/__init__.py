"""Label Studio: batches go out as its tasks, and come back as its exports."""

TEXT = "row_text"
"""The field of a task that holds the whole row as one text to read."""
PICTURE = "row_picture"
"""The field that holds a small copy of the row's first picture, so that no folder need be served."""
RESERVED = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "was_cancelled")
"""Its flat exports write these over a task's own fields."""
