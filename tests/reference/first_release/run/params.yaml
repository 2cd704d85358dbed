batch_norm:
  freeze: backbone
  momentum: 0.9997
  sync: false
data:
  augmentation:
    blur: true
    blur_probability: 0.5
    defocus_probability: 0.0
    edge_crop_probability: 0.9
    flip: true
    gamma: true
    jpeg_quality: 70
    max_blur_sigma: 3.0
    max_dilation: 25
    max_gamma: 2.0
    max_scale: 1.0
    min_dilation: 4
    min_gamma: 0.2
    min_scale: 0.5
    random_dilation: true
    rejpeg: true
    rejpeg_probability: 0.5
    resize: true
  crop_size: 32
  global_batch_size: 2
  records_dir: records
format_version: 1
init:
  checkpoint: ''
  source: scratch
losses:
  alpha_feature: 0.0
  alpha_l1: 1.0
  colour_feature: 0.0
  colour_l1: 0.0
  deep_matting: 0.0
  laplacian: 0.0
  laplacian_level_means: false
  pin_known: false
  vgg_weights: timm/vgg16.tv_in1k
  visible_colour: 0.5
  weight_decay: 0.0
model:
  context_aware:
    aspp_channels: 256
    context_encoder: true
    decoder_channels: 64
    foreground_decoder: false
    middle_units: 16
    skip_channels: 48
    width: 1.0
  dropout: 0.1
  refiner:
    width: 0.01
  type: refiner
optimizer:
  clip_norm: 0.0
  decoupled_weight_decay: 0.0
  learning_rate: 0.01
  momentum: 0.9
  power: 0.9
  type: adamw
  warmup_steps: 0
runtime:
  distribution_strategy: auto
  enable_xla: false
  mixed_precision_dtype: float32
  num_gpus: -1
  tpu: ''
trainer:
  checkpoint_interval: 2000
  max_to_keep: 3
  seed: 0
  steps_per_loop: 10
  train_steps: 20
  validation_interval: 10000
  validation_steps: 50
