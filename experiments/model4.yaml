# Table 1, model 4: model 3, fine-tuned with the alpha feature loss.
#   deeplab-matting train --config_file=experiments/model4.yaml --model_dir=runs/model4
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
    rejpeg: false
    blur: false
losses:
  laplacian: 1.0
  alpha_feature: 0.01
optimizer:
  learning_rate: 0.0001
trainer:
  train_steps: 100000
