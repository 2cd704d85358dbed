# The bundled head that picks a photo's subject. Its data is in docs/subject_head_card.md.
#   deeplab-matting prepare --foregrounds=subjects/ --views=1 --validation_share=0.04 \
#     --output_dir=records/views
#   deeplab-matting train --config_file=experiments/subject_head.yaml --model_dir=runs/head
model:
  type: subject_head
  dropout: 0.15
data:
  records_dir: records/views
  global_batch_size: 16
losses:
  laplacian: 0.0
  mask_entropy: 1.0
  mask_overlap: 1.0
  weight_decay: 0.0
optimizer:
  type: muon
  learning_rate: 0.002
  warmup_steps: 60
  decoupled_weight_decay: 0.1
  clip_norm: 1.0
runtime:
  mixed_precision_dtype: bfloat16
trainer:
  train_steps: 3000
  steps_per_loop: 25
  checkpoint_interval: 250
  validation_interval: 500
  validation_steps: 27
