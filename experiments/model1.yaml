# Table 1, model 1: the matting encoder alone, with Deep Image Matting's loss.
#   deeplab-matting train --config_file=experiments/model1.yaml --model_dir=runs/model1 \
#     --params_override=init.checkpoint=deeplabv3_pascal_trainval_2018_01_04.tar.gz
# Cost: 1,000,000 steps of 6 crops on 54 M parameters; an accelerator job that we have not run.
model:
  context_aware:
    context_encoder: false
    foreground_decoder: false
init:
  source: deeplab
data:
  records_dir: records/adobe
  augmentation:
    rejpeg: false
    blur: false
losses:
  laplacian: 0.0
  deep_matting: 1.0
optimizer:
  learning_rate: 0.0007
trainer:
  train_steps: 1000000
