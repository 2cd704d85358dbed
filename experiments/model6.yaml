# Table 1, model 6: model 4 with the foreground decoder and its losses.
#   deeplab-matting train --config_file=experiments/model6.yaml --model_dir=runs/model6
# Cost: 100,000 steps of 6 crops on 108 M parameters and VGG16, after model 3; not run in full.
model:
  context_aware:
    context_encoder: true
    foreground_decoder: true
init:
  source: run
  checkpoint: runs/model3
data:
  records_dir: records/adobe
  augmentation:
    rejpeg: false
    blur: false
losses:
  laplacian: 1.0
  alpha_feature: 0.01
  colour_l1: 1.0
  colour_feature: 0.01
optimizer:
  learning_rate: 0.0001
trainer:
  train_steps: 100000
