# An overlay on subject_head.yaml that adapts the bundled head to your own photos.
#   deeplab-matting train --config_file=experiments/subject_head.yaml \
#     --config_file=experiments/subject_head_finetune.yaml --model_dir=runs/my_head
init:
  source: bundled
optimizer:
  learning_rate: 0.0003
  warmup_steps: 20
trainer:
  train_steps: 300
  checkpoint_interval: 100
  validation_interval: 100
  validation_steps: 5
