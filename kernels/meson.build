math_sources = files(
  'answers.cl', 'builtins.cl', 'functions.cl', 'math_answer.cl', 'math_arc.cl', 'math_begin.cl',
  'math_common.cl', 'math_end.cl', 'math_erf.cl', 'math_exp.cl', 'math_f32.cl', 'math_f64.cl', 'math_gamma.cl',
  'math_geometry.cl', 'math_log.cl', 'math_parts.cl', 'math_power.cl', 'math_question.h', 'math_remainder.cl',
  'math_turn.cl',
)

# The engine's OpenCL sources become C strings, kernel_NAME, declared in kernel_texts.h.
kernel_texts = custom_target('kernel_texts',
  input: math_sources + files(
    'checks.cl', 'common.cl', 'control.cl', 'handles.cl', 'language.cl', 'launch.h', 'signs.cl', 'sources.cl', 'stage.cl',
    'undefined.cl',
    'cpu.cl', 'cpu_edges.cl', 'cpu_in_place.cl', 'cpu_moves.cl', 'cpu_place.cl', 'cpu_planes.cl', 'cpu_run.cl', 'cpu_stage.cl', 'cpu_sweep.cl',
    'cpu_sources.cl', 'cpu_taps.cl', 'cpu_terms.cl', 'cpu_total.cl',
    'gpu.cl', 'gpu_fused.cl', 'gpu_fused_place.cl', 'gpu_fused_stage.cl', 'gpu_place.cl', 'gpu_stage.cl', 'gpu_terms.cl',
    'survey.cl', 'survey_place.cl', 'survey_stage.cl',
  ),
  output: ['kernel_texts.c', 'kernel_texts.h'],
  command: [find_program('python3'), files('embed.py'), '@OUTPUT@', '@INPUT@'],
)

kernels_dep = declare_dependency(
  link_with: static_library('kernels', kernel_texts),
  sources: kernel_texts[1],
  include_directories: include_directories('.'),
)
