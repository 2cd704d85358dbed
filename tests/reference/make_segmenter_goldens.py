"""Write segmenters.npz: what `transformers` makes of the demo photo with the pinned weights.

Run it in an environment of its own, with torch, transformers and pillow. It was last run with
torch 2.13.0 and transformers 5.27.1. Outputs are subsampled to keep the file small.
"""

from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).parent
SAM_SIDE, DINO_SIDE = 256, 112  # SAM's windows then need padding, as they do at 1,024 px
BOX, KEEP, DROP = (10, 8, 180, 250), (110, 60), (220, 200)


def photo(side):
    path = HERE.parents[1] / "deeplab_matting" / "assets" / "astronaut.png"
    return np.asarray(Image.open(path).convert("RGB").resize((side, side), Image.Resampling.BOX))


def rough_mask():
    y, x = np.mgrid[: SAM_SIDE // 4, : SAM_SIDE // 4]
    return (8 - np.hypot(x - 25, y - 35) / 3).astype(np.float32)


def main():
    import torch
    from transformers import Dinov2Model, Sam2Config, Sam2Model

    def pixels(side):
        normal = (photo(side) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        return torch.tensor(normal.transpose(2, 0, 1)[None], dtype=torch.float32)

    torch.set_grad_enabled(False)
    dino = Dinov2Model.from_pretrained(
        "facebook/dinov2-small", revision="ed25f3a31f01632728cabb09d1542f84ab7b0056"
    )
    golden = {"dino": dino(pixels(DINO_SIDE)).last_hidden_state[0, :, ::4]}

    name, revision = "facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5"
    config = Sam2Config.from_pretrained(name, revision=revision)
    config.prompt_encoder_config.image_size = SAM_SIDE
    config.vision_config.backbone_feature_sizes = [[SAM_SIDE // k] * 2 for k in (4, 8, 16)]
    config.mask_decoder_config.dynamic_multimask_via_stability = False
    sam = Sam2Model.from_pretrained(name, revision=revision, config=config)
    levels = sam.get_image_embeddings(pixels(SAM_SIDE))
    for level, tensor in zip(("fine", "middle", "coarse"), levels, strict=True):
        golden[level] = tensor[0].permute(1, 2, 0)[::5, ::5]
    prompts = {
        "click": {
            "input_points": torch.tensor([[[KEEP]]]).float(),
            "input_labels": torch.tensor([[[1]]]),
        },
        "all": {
            "input_points": torch.tensor([[[KEEP, DROP]]]).float(),
            "input_labels": torch.tensor([[[1, 0]]]),
            "input_boxes": torch.tensor([[BOX]]).float(),
            "input_masks": torch.tensor(rough_mask())[None, None],
        },
    }
    for case, prompt in prompts.items():
        both = [sam(image_embeddings=levels, multimask_output=k, **prompt) for k in (False, True)]
        golden[f"{case}_masks"] = torch.cat([o.pred_masks[0, 0, :, ::3, ::3] for o in both])
        golden[f"{case}_scores"] = torch.cat([o.iou_scores[0, 0] for o in both])
    np.savez_compressed(HERE / "segmenters.npz", **{k: v.numpy() for k, v in golden.items()})


if __name__ == "__main__":
    main()
