"""Each tree lists its files after a sign: + is a label, = an image that has one, and - is left alone.

? is an image that lacks its label, and ! a label that lacks its image.
"""

from pathlib import Path

import nibabel
import numpy as np
import pytest
from position_support import photograph, scene
from support import prepared, save_image

from labelscan.counting.laying_out import lay_out
from labelscan.discovery.leftovers import Leftovers
from labelscan.discovery.placing import place
from labelscan.discovery.roles import having as series_having
from labelscan.model import Selection

MASK = scene(0, 2)
PHOTOGRAPH = photograph(MASK, 0)
CITY = "ulm_000000_00001#"
TREES = {
    "plain": "+#.png",
    "plain with odd names": "+image_#.png +red_color.png +mask.png +sub/1#.gif",
    "beside": "=images/#.jpg +masks/#.png",
    "upper case": "=Images/#.JPG +Masks/#.PNG",
    "jpeg masks": "=images/#.jpg +masks/#.jpg",
    "jpeg twins of masks": "+masks/#.jpg +masks/#.png",
    "orphans": "=img/#.png +gt/#.png ?img/x.png !gt/y.png !gt/1_copy.png",
    "split first": """=train/images/#.jpg +train/labels/#.png =val/images/#.jpg +val/labels/#.png
        -test/images/#.jpg""",
    "equal names across splits": """=train/images/#.jpg +train/masks/#.png ?train/images/7.jpg
        !val/masks/7.png""",
    "split without masks": "=train/images/#.jpg +train/masks/#.png ?val/images/#.jpg",
    "test split with some masks": """=train/img/#.jpg +train/ann/#.png =test/img/#.jpg +test/ann/#.png
        ?test/img/7.jpg""",
    "equal names across cities": """=images/ulm/#.jpg +masks/ulm/#.png ?images/bonn/7.jpg !masks/ulm/7.png
        !masks/jena/7.png""",
    "split in the name": "=train_images/#.png +train_masks/#.png =val_images/#.png +val_masks/#.png",
    "site in the name": """=north_images/#.png +north_masks/#.png ?south_images/7.png !north_masks/7.png
        =south_images/#.png +south_masks/#.png""",
    "flat masks": "=images/a/a#.jpg =images/b/b#.jpg +masks/a#.png +masks/b#.png",
    "flat images": "=images/a#.jpg =images/b#.jpg +masks/train/a#.png +masks/val/b#.png",
    "two annotators": "=images/#.jpg +masks/#.png +masks_v2/#.png",
    "keras": "=train_frames/img/#.png +train_masks/img/#.png",
    "masks under images": "=images/#.jpg +images/masks/#.png",
    "masks under the root": "=#.jpg +masks/#.png",
    "unnamed labels": "=images/#.png +final/#.png",
    "only an image folder": "+images/#.png",
    "unknown folders stay": "=images/#.png +masks/#.png +corrected/#.png",
    "class folder called color": "+ground_truth/color/#.png +ground_truth/crack/#.png",
    "preview": "=images/#.jpg +masks/#.png -teaser.jpg -masks_color/#.png -README.md",
    "wrapped": "=Kvasir-SEG/images/#.jpg +Kvasir-SEG/masks/#.jpg",
    "task in every name": "=seg_images/#.png +seg_labels/#.png",
    "unlabelled pool": "=images/#.jpg +masks/#.png -unlabeled_images/u#.jpg",
    "prefixes": "=images/image_#.png +masks/mask_#.png =images/img00#.nii.gz +masks/label00#.nii.gz",
    "infix": "=images/lung_image_#.png +masks/lung_mask_#.png",
    "double suffix": "=images/#.jpg +masks/#.jpg.png",
    "only numbers agree": "=images/t00#.tif +labels/man_track0#.tif",
    "cityscapes": f"""=leftImg8bit/train/ulm/{CITY}_leftImg8bit.png
        +gtFine/train/ulm/{CITY}_gtFine_labelIds.png
        -gtFine/train/ulm/{CITY}_gtFine_color.png -gtFine/train/ulm/{CITY}_gtFine_instanceIds.png
        -gtFine/train/ulm/{CITY}_gtFine_polygons.json -leftImg8bit/train_extra/hof/hof_#_leftImg8bit.png
        -rightImg8bit/train/ulm/{CITY}_rightImg8bit.png""",
    "cityscapes converted": f"""=leftImg8bit_trainvaltest/leftImg8bit/val/ulm/{CITY}_leftImg8bit.png
        -gtFine_trainvaltest/gtFine/val/ulm/{CITY}_gtFine_labelIds.png
        +gtFine_trainvaltest/gtFine/val/ulm/{CITY}_gtFine_labelTrainIds.png
        -gtFine_trainvaltest/gtFine/val/ulm/{CITY}_gtFine_instanceTrainIds.png""",
    "cityscapes half converted": """-#_gtFine_labelIds.png +#_gtFine_labelTrainIds.png +7_gtFine_labelIds.png
        -#_gtFine_color.png""",
    "cityscapes instances alone": "+#_gtFine_instanceIds.png",
    "voc": """=VOC2012/JPEGImages/#.jpg +VOC2012/SegmentationClass/#.png -VOC2012/SegmentationObject/#.png
        -VOC2012/Annotations/#.xml -VOC2012/SegmentationClassVisualization/#.jpg""",
    "voc with detection images": """=JPEGImages/#.jpg +SegmentationClass/#.png -JPEGImages/a#.jpg
        -JPEGImages/b#.jpg""",
    "nnunet": """=imagesTr/liver_000#_0000.nii.gz =imagesTr/liver_000#_0001.nii.gz +labelsTr/liver_000#.nii.gz
        -imagesTs/liver_10#_0000.nii.gz ?imagesTr/liver_0009_0000.nii.gz -dataset.json""",
    "decathlon": "=imagesTr/la_#.nii.gz +labelsTr/la_#.nii.gz -imagesTs/la_1#.nii.gz",
    "mmsegmentation": """=img_dir/train/#.png +ann_dir/train/#.png =img_dir/val/#.png +ann_dir/val/#.png
        -img_dir/test/#.png""",
    "ade20k": "=images/training/ADE_#.jpg +annotations/training/ADE_#.png",
    "ade20k in full": """=images/training/ADE_#.jpg +images/training/ADE_#_seg.png
        -images/training/ADE_#_parts_1.png""",
    "coco-stuff": "=train2017/#.jpg +stuffthingmaps/train2017/#.png -test2017/9#.jpg",
    "coco-stuff converted": """=images/val2017/#.jpg -annotations/val2017/#.png
        +annotations/val2017/#_labelTrainIds.png""",
    "camvid": "=train/a#.png +trainannot/a#.png =val/b#.png +valannot/b#.png -train.txt",
    "camvid in colour": "=train/a#.png +train_labels/a#_L.png -test/c#.png",
    "carvana": "=train/a_0#.jpg +train_masks/a_0#_mask.gif -test/b_0#.jpg",
    "loveda": "=Train/Urban/images_png/#.png +Train/Urban/masks_png/#.png -Test/Urban/images_png/9#.png",
    "drive": "=training/images/2#_training.tif +training/1st_manual/2#_manual1.gif",
    "isic": """=ISIC2018_Task1-2_Training_Input/ISIC_#.jpg
        +ISIC2018_Task1_Training_GroundTruth/ISIC_#_segmentation.png""",
    "brats 2021": """=train/B_#/B_#_t1ce.nii.gz =train/B_#/B_#_flair.nii.gz +train/B_#/B_#_seg.nii.gz
        ?train/B_7/B_7_flair.nii.gz""",
    "brats 2023": "=G-#-000/G-#-000-t1n.nii.gz =G-#-000/G-#-000-t2f.nii.gz +G-#-000/G-#-000-seg.nii.gz",
    "kits": "=case_#/imaging.nii.gz +case_#/segmentation.nii.gz",
    "lits": "=volume-#.nii +segmentation-#.nii",
    "acdc": "=p#/p#_frame01.nii.gz +p#/p#_frame01_gt.nii.gz -p#/p#_4d.nii.gz",
    "organs in a folder": "=s#/ct.nii.gz +s#/segmentations/liver.nii.gz +s#/segmentations/aorta.nii.gz",
    "organs beside the image": "=s#/image.nii.gz +s#/mask.nii.gz +s#/liver.nii.gz",
    "organs by case": "=images/case#.nii.gz +labels/case#/liver.nii.gz +labels/case#/aorta.nii.gz",
    "organs by name": """=images/case#.nii.gz +labels/case#_liver.nii.gz +labels/case#_kidney_left.nii.gz
        +labels/case#.nii.gz""",
    "organs by folder": "=images/#.png +masks/liver/#.png +masks/aorta/#.png",
    "channels by case": "=images/case#/t1.nii.gz =images/case#/t2.nii.gz +labels/case#.nii.gz",
    "nuclei": "=n#/images/n#.png +n#/masks/ab.png +n#/masks/cd.png",
    "mixed": "=#.png +#_mask.png +1_mask_1.png ?7.png",
    "mixed by format": "=#.jpg +#.png ?7.jpg !8.png",
    "mixed with marks": "=train/#_sat.jpg +train/#_mask.png -test/9#_sat.jpg",
    "mixed jpeg": "=#.jpg +#_mask.jpg",
    "slicer": "=#.nrrd +#.seg.nrrd",
    "one marked mask among many": "+5_mask.png " + " ".join(f"+{n}.png" for n in range(30)),
    "yolo": "=images/train/#.jpg +labels/train/#.txt -images/train/empty.jpg !labels/train/7.txt -data.yaml",
    "darknet": "=obj/#.jpg +obj/#.txt -obj/empty.jpg",
    "cvat yolo": "=obj_train_data/#.PNG +obj_train_data/#.txt -obj.names",
    "coco json": "-train2017/#.jpg +annotations/instances_train2017.json",
    "label vector": "-images/#.png +labels.npy",
    "masks in an archive": "-images/#.png +masks.zip",
    "bare test images": "=train/image/#.png +train/label/#.png -test/#.png",
    "unknown folders with splits stay": "+masks/train/#.png +corrected/train/#.png",
    "raw beside images stays": "=images/#.png +masks/#.png +raw/#.png",
    "raw alone": "=raw/#.png +masks/#.png",
    "mixed with unknown marks": "=eye_#.jpg +eye_#_first.png +eye_#_second.png",
    "kitti": "=image_2/#.png +semantic/#.png -semantic_rgb/#.png -instance/#.png",
    "marks by chance": "=#.jpg +#.png =ski_mask.jpg +ski_mask.png =red_color.jpg +red_color.png",
    "marks by chance, all png": "=#.png +#_mask.png =gt_racing.png +gt_racing_mask.png",
    "masks called images": "=images/#.png +segmented_images/#.png -train.txt",
    "sites with telling names": """=color_fundus/images/#.png +color_fundus/masks/#.png =inst_2/images/#.png
        +inst_2/masks/#.png =manual_oct/images/#.png +manual_oct/masks/#.png""",
    "sequence called color": "+Annotations/color-run/#.png +Annotations/horse-mask/#.png",
    "sources of masks": "+masks/manual/#.png +masks/from_images/#.png",
    "marked jpeg masks elsewhere": "=images/#.jpg +masks/#.png +second/#_mask.jpg",
    "masks among images": "=a/Imgs/#.jpg +a/Imgs/#.png =b/Imgs/#.jpg +b/Imgs/#.png -overview_color.png",
    "examples beside a dataset": """=set/images/#.jpg +set/masks/#.png -sample_images/#_out.jpg
        -img/street.jpg""",
    "two datasets": """=eyes/Images/#.jpg +eyes/Labels/#.png =voc/JPEGImages/#.jpg
        +voc/SegmentationClass/#.png""",
    "outputs of several models": "=A/#.png +label/#.png -predict_unet/#.png -predict_siamese/#.png",
    "a namesake in another branch": """=tiles/img/#.png +tiles/border/#.png -aerial/tiles/border/#.jpg""",
    "images only in another branch": """+tiles/masks/north/#.png +tiles/masks/south/#.png
        =aerial/tiles/images/north/#.jpg =aerial/tiles/images/south/#.jpg""",
    "a folder of dates beside a closer one": """+gt_yearly/s#.tif =sat_yearly/s#/2020.tif
        -sat_seasons/s#/01.tif -sat_seasons/s#/04.tif -sat_seasons/s#/07.tif""",
    "table": "-images/#.png +labels.csv",
}
SEVERAL_SETS = {"two annotators": 2, "unknown folders stay": 2, "marked jpeg masks elsewhere": 2}
SEVERAL_SETS |= {"raw beside images stays": 2, "jpeg twins of masks": 2, "two datasets": 2}
REAL_LABELS = {
    "ade20k": "annotations/*",
    "kvasir-jpeg": "masks/*",
    "membrane-binary": "label/*",
    "voc": "*.png",
    "voc-labelme": "SegmentationClass/*",
    "suim-bmp": "*/*",
    "drive-gif": "*/*",
    "cityscapes-instances": "*",
    "nifti-totalseg": "**/*.gz",
    "palette-lowbit": "*",
    "mha-masks": "*",
    "pngsuite": "*.png",
}


def save(path, is_mask):
    pixels, suffix = MASK if is_mask else PHOTOGRAPH, path.rpartition(".")[2].lower()
    volume = pixels[..., None] if is_mask else pixels[..., :1]
    if suffix in ("png", "jpg", "tif", "gif"):
        save_image(path, pixels * 255 if is_mask and suffix == "jpg" else pixels)
    elif suffix in ("nii", "gz"):
        nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), prepared(path))
    elif suffix == "npy":
        np.save(prepared(path), np.arange(3))
    elif suffix == "nrrd":
        header = b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 1 128 96\nencoding: raw\n\n"
        prepared(path).write_bytes(header + volume.tobytes())
    else:
        texts = {"txt": "0 0.5 0.5 0.1 0.1\n", "csv": "image,label\n1.png,0\n"}
        prepared(path).write_text(texts.get(suffix, "x") if is_mask else "{}" * (suffix == "json"))


def build(tree):
    """Creates the files, with 1, 2 and 3 in place of #, and returns each one's sign."""
    signs = {f"data/{entry[1:].replace('#', n)}": entry[0] for entry in tree.split() for n in "123"}
    for path, sign in signs.items():
        is_derived = any(
            word in path for word in ("olor", "nstance", "Ids", "Object", "parts", "annot", "_rgb", "predict")
        )
        save(path, sign in "+!" or (sign == "-" and is_derived))
    return signs


def having(signs, wanted):
    return sorted(path for path, sign in signs.items() if sign in wanted)


def orphans_of(layout):
    return sorted({path for paths in layout.lone_images.values() for path in paths}), layout.lone_labels


@pytest.mark.parametrize("name", TREES)
def test_labels_are_picked_and_paired(name):
    signs = build(TREES[name])
    layout = lay_out(["data"], Selection())
    assert layout.files == having(signs, "+!")
    assert sorted(path for paths in layout.skipped.values() for path in paths) == having(signs, "=-?")
    if having(signs, "="):
        assert orphans_of(layout) == (having(signs, "?"), having(signs, "!"))
        assert sorted({layout.images[row] for row in layout.linked_images}) == having(signs, "=")
    assert len(layout.sets) == SEVERAL_SETS.get(name, 1)


@pytest.mark.parametrize(
    "name", ["split first", "site in the name", "brats 2021", "kits", "nnunet", "nuclei"]
)
def test_each_label_gets_only_its_own_images(name):
    signs = build(TREES[name])
    layout = lay_out(["data"], Selection())
    labels = np.array(layout.files)[layout.linked_files]
    images = np.array(layout.images)[layout.linked_images]
    assert sorted(set(images)) == having(signs, "=")
    for label, image in zip(labels, images, strict=True):
        number = next(letter for letter in label if letter.isdigit() and letter != "0")
        assert number == next(letter for letter in image if letter.isdigit() and letter != "0")
        assert all((word in label) == (word in image) for word in ("val", "north"))


def test_a_folder_of_masks_keeps_its_subfolders():
    for path in ("masks/img/1.png", "masks/rgb/1.png", "masks/1.png", "masks/1_mask.png", "masks/1.jpg"):
        prepared(path).touch()
    assert "masks/1.png" in lay_out(["masks"], Selection()).files
    Path("masks/1_mask.png").unlink()
    assert len(lay_out(["masks"], Selection()).files) == 4


def test_glob_overrides_the_layout():
    build(TREES["cityscapes"])
    layout = lay_out(["data"], Selection(glob=("*_instanceIds.png",)))
    assert [path.rpartition("_")[2] for path in layout.files] == ["instanceIds.png"] * 3
    assert not layout.images


@pytest.mark.parametrize("name", ["mixed", "acdc", "cityscapes converted", "coco-stuff converted", "beside"])
def test_exclude_never_adds_a_file(name):
    labels = having(build(TREES[name]), "+")
    save("data/masks/kept.png", True)
    assert lay_out(["data"], Selection(exclude=tuple(labels))).files == ["data/masks/kept.png"]


def test_many_roots_pair_each_within_itself():
    roots = [f"data/case{number}" for number in range(100)]
    for root in roots:
        prepared(f"{root}/images/1.png").touch()
        prepared(f"{root}/masks/1.png").touch()
    Path("data/case7/images/1.png").rename("data/case7/images/2.png")
    layout = lay_out(roots, Selection())
    assert orphans_of(layout) == (["data/case7/images/2.png"], ["data/case7/masks/1.png"])
    assert len(layout.linked_files) == 99


def by_names_alone(names, role):
    verdicts = place([f"x.zip/{name}" for name in names], "x.zip", Selection(), Leftovers())
    return sorted(path.removeprefix("x.zip/") for one in series_having(verdicts, role) for path in one.paths)


@pytest.mark.parametrize("endings", [(".jpg", ".png"), (".png", "_mask.png"), ("_img.tif", "_gt.tif")])
@pytest.mark.parametrize("alphabet", ["0123456789abcdef", "0123456789abcdefghijklmnopqrstuvwxyz"])
def test_random_names_are_not_taken_for_marks(endings, alphabet):
    stems = {"".join(row) for row in np.random.default_rng(0).choice(list(alphabet), (5000, 12))}
    names = sorted(stem + ending for stem in stems for ending in endings)
    assert by_names_alone(names, "labels") == sorted(stem + endings[1] for stem in stems)


def test_large_mixed_folders_are_sorted_out_in_full():
    names = sorted(f"{kind}_{n}.png" for n in range(3000) for kind in ("image", "mask"))
    assert by_names_alone(names, "images") + by_names_alone(names, "labels") == names


@pytest.mark.parametrize(("root", "labels"), REAL_LABELS.items())
def test_real_datasets(corpus, root, labels):
    assert lay_out([(corpus / root).as_posix()], Selection()).files == sorted(
        map(Path.as_posix, (corpus / root).glob(labels))
    )


@pytest.mark.parametrize("root", ["data", "data/b"])
def test_softened_masks_among_their_images_are_labels(root):
    build("=a/Imgs/#.jpg +a/Imgs/#.png =b/Imgs/#.jpg")
    soft = np.zeros(MASK.shape, np.uint8)
    soft[:8] = np.random.default_rng(0).integers(0, 256, soft[:8].shape)
    for number in "123":
        save_image(f"data/b/Imgs/{number}.png", soft)
    assert lay_out([root], Selection()).files == sorted(map(Path.as_posix, Path(root).rglob("*.png")))


def test_a_file_that_one_root_names_is_no_image_of_another():
    build(TREES["beside"])
    layout = lay_out(["data", "data/images/1.jpg"], Selection())
    assert "data/images/1.jpg" in layout.files
    assert layout.images == layout.skipped["images"] == ["data/images/2.jpg", "data/images/3.jpg"]


def test_a_name_that_every_sample_has_pairs_none():
    for number in range(30):
        word = "abcde"[number // 6] + "fghijk"[number % 6]
        save(f"data/masks/x{word}/1.png", True)
        save(f"data/images/y{word}/1.png", False)
    layout = lay_out(["data"], Selection())
    assert (len(layout.linked_files), layout.lone_labels) == (0, layout.files)
