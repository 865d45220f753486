"""The words by which datasets name their folders and files. To teach labelscan a layout, add its words.

Words are regular expressions in lower case, in which 0 stands for any digit.
"""

from labelscan.formats.registry import MASK_SUFFIXES

# Whatever a mask or its image may be saved as. The last few only ever hold images.
PICTURE_SUFFIXES = (*MASK_SUFFIXES, ".dcm", ".jp2", ".jfif", ".ppm", ".pgm", ".avif", ".heic")
TEXT_SUFFIXES = (".txt", ".json", ".jsonl", ".csv", ".tsv", ".xml", ".parquet")
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
YOLO_FILES = frozenset({"data.yaml", "data.yml", "dataset.yaml", "obj.names", "classes.txt"})

# Words in folder names

LABEL_FOLDERS = (
    "masks? labels? lbls? label(?:train)?ids labelmaps? targets?",
    "gts? gtfine gtcoarse groundtruths? g?truths?",
    "annotations? annots? annos? anns? xmls?",  # ADE20K, mmsegmentation's ann_dir, CamVid's trainannot
    "stuffthingmaps pixelmaps trimaps? manual",  # COCO-Stuff, Oxford Pets, DRIVE
)
# Whole datasets are named like this too, so what lies inside may be anything.
TASK_FOLDERS = ("segs? segm segmentations? segmentationclass(?:aug)? semantics? semseg cls",)
IMAGE_FOLDERS = ("images? imgs? jpegimages leftimg photos? pictures? pics",)
# With one of these, as in `binary_images`, the pictures may well be masks.
MASK_QUALITIES = ("binary class(?:es)? category segmented annotated labell?ed",)
# These hold the images only if their files are named like the labels.
LIKELY_IMAGE_FOLDERS = (
    "rgb anon raw originals? inputs? frames? scans? volumes? ct mri? data src source tiles",
)
# These are left alone only beside a label folder.
DERIVED_FOLDERS = (
    "colou?r(?:s|ed|i[sz]ed|maps?)? vis viz visuali[sz]ations? overlays? previews? thumbnails?",
    "instances? inst panoptic preds? predictions? depth disparity",
)
# These may follow. Any other word, as in `color_fundus`, makes it the name of something else.
DERIVED_ENDS = (
    "maps? ids? results? coded rgb png jpg v 0",
    "train(?:ing)? val(?:id|idation)? test(?:ing)? trainval(?:test)?",
)
DERIVED_PHRASES = "segmentationobject|rightimg|(?:masks?|labels?|semantic)rgb|rgb(?:mask|label)"

# Words in file names

LABEL_MARKS = (
    "masks? labels? lbl labelmap gt ground[-_]?truth annotations? annot anno ann target trimap",
    "seg segm segmentations? semantic",  # BraTS, KiTS, ISIC
    "gtfine gtcoarse label[a-z0]*ids",  # Cityscapes
    "manual0? (?<=_)l$",  # DRIVE, CamVid
)
IMAGE_MARKS = (
    "images? img imaging photo input raw rgb anon sat volume scan",
    "leftimg0bit training$ test$",  # Cityscapes, DRIVE
    "ct mri? pet t0(?:c|ce|n|w|f|gd)? flair adc dwi",  # BraTS and other scans
)
DERIVED_MARKS = (
    "(?:label)?colou?r(?:ed)? vis viz overlay preview depth",
    "instance(?:s|[a-z0]*ids)? panoptic parts_0 (?<=_)0d",  # Cityscapes, ADE20K, ACDC's 4d
)
TRAINING_MARK = "labeltrainids"  # Its file replaces the one with the raw ids.
RAW_MARK = "labelids"

OUTPUT_FOLDERS = ("results? outputs? preds? predict(?:ed|ions?) runs",)  # A model's, wherever the labels lie
FIGURE_FOLDERS = ("docs? assets figs? figures? media resources screenshots static",)
UNLABELLED_FOLDERS = ("unlabell?ed unannotated extra inference predict demo",)  # Their images need no masks.


def either(*vocabularies: tuple[str, ...]) -> str:
    return "(?:" + "|".join(word for lines in vocabularies for line in lines for word in line.split()) + ")"
