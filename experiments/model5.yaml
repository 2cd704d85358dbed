# Table 1, model 5: model 4 with re-JPEG and blur.
#   deeplab-matting train --config_file=experiments/model5.yaml --model_dir=runs/model5
# Cost: 100,000 steps of 6 crops on 107 M parameters and VGG16, after model 3; not run in full.
model:
  context_aware:
    context_encoder: true
    foreground_decoder: false
init:
  source: run
  checkpoint: runs/model3
data:
  records_dir: records/adobe
  augmentation:
    rejpeg: true
    blur: true
losses:
  laplacian: 1.0
  alpha_feature: 0.01
optimizer:
  learning_rate: 0.0001
trainer:
  train_steps: 100000
