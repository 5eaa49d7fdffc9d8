"""What an export's metadata says about its head, as Ultralytics and YOLOv5 write it."""

import ast
from collections.abc import Mapping, Sequence

# The task of each of Ultralytics' heads, by a part of its class name. The first match counts.
_TASKS_OF_HEADS = {
    "Segment": "segment",
    "Pose": "pose",
    "OBB": "obb",
    "Classify": "classify",
    "Detect": "detect",
}


def _tasks(metadata: Mapping[str, str]) -> list[str]:
    """By the keys `task` and `head`. Other tools use those keys too, with other words."""
    tasks = []
    task = metadata.get("task")
    if task in _TASKS_OF_HEADS.values() or (task and metadata.get("author") == "Ultralytics"):
        tasks.append(metadata["task"])
    for part, task in _TASKS_OF_HEADS.items():
        if part in metadata.get("head", ""):
            return [*tasks, task]
    return tasks


def _class_count(metadata: Mapping[str, str]) -> int | None:
    try:
        names = ast.literal_eval(metadata.get("names", ""))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None
    return len(names) if isinstance(names, (dict, list)) else None


def check_task(metadata: Mapping[str, str], rotated: bool) -> None:
    """Raises unless the model may be a plain YOLO detector, of rotated boxes or not as said."""
    if "RTDETR" in metadata.get("head", ""):
        raise ValueError(
            f"the model's metadata says its head is {metadata['head']}; expected a YOLO head. "
            "RT-DETR's output is not decoded here."
        )
    for task in _tasks(metadata):
        if task not in ("detect", "obb"):
            raise ValueError(
                f"the model's metadata says its task is {task!r}; expected 'detect' or 'obb'."
            )
        if rotated != (task == "obb"):
            raise ValueError(
                f"the model's metadata says its task is {task!r}. Pass rotated={not rotated}."
            )


def check_classes(
    metadata: Mapping[str, str],
    shape: Sequence[int],
    rotated: bool,
    layout: str | None,
    classes: Sequence[int] | None,
) -> None:
    """Raises if the head's shape, in which 0 is an unknown extent, or `classes` defy `names`."""
    count = _class_count(metadata)
    if count is None:
        return
    said = f"the model's metadata names {count} classes"
    if classes and max(classes) >= count:
        raise ValueError(f"{said}, counted from 0, but classes holds {max(classes)}.")
    if len(shape) != 3:
        return
    # YOLOv5's exporter writes the keys `stride` and `names`, and no task.
    if "stride" in metadata and not _tasks(metadata) and shape[2] == 5 + count:
        raise ValueError(
            f"{said} and no task, and its head has shape {tuple(shape)}. That looks like YOLOv5, "
            "whose fifth channel is an objectness, and which is not decoded here."
        )
    angles = 1 if rotated else 0
    if layout == "final" or (layout is None and shape[2] == 6 + angles):
        return
    wanted = 4 + count + angles
    channels = shape[2] if layout == "anchors" else shape[1]
    is_transposed = layout is None and shape[2] == wanted  # the decoder then asks for the layout
    if channels not in (0, wanted) and not is_transposed:
        raise ValueError(
            f"{said}, so a plain head with rotated={rotated} has {wanted} channels, but the "
            f"model's has shape {tuple(shape)}. That looks like another task's or family's head."
        )
