project(
  'sklin',
  'c',
  meson_version: '>=1.10',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')

# The modules under sklin/_kernels, by folder.
kernels = {
  'common': [
    'scan',
  ],
  'linear': [
    'matrix',
    'centring',
    'thin_product',
    'dense',
    'dense_passes',
    'compressed',
    'compressed_passes',
    'subsets',
    'spatial_median',
    'sgd',
    'quadratic',
    'iterate',
    'support_newton',
    'descent',
    'active_set',
    'lars',
    'pursuit',
    'cholesky',
    'compensated',
    'losses',
    'rows',
    'sag',
    'dual',
  ],
  'tree': [
    'arena',
    'assembly',
    'binning',
    'blending',
    'gains',
    'growth',
    'histograms',
    'members',
    'multiway',
    'nodes',
    'offers',
    'pruning',
    'quantiles',
    'raising',
    'random_cuts',
    'ranking',
    'reading',
    'routing',
    'scoring',
    'search',
    'segments',
    'sorting',
    'splitting',
    'subsets',
    'table',
    'tallies',
    'targets',
  ],
}

# Fused multiply-adds round differently, and a tree must be the same on every CPU level.
folder_flags = {
  'common': ['-ffp-contract=off'],
  'linear': ['-ffp-contract=fast'],
  'tree': ['-ffp-contract=off'],
}

level_flags = {'baseline': []}
if host_machine.cpu_family() == 'x86_64' and cc.has_argument('-march=x86-64-v4')
  level_flags += {
    'avx2': ['-march=x86-64-v3'],
    'avx512': ['-march=x86-64-v4', '-mprefer-vector-width=512'],
  }
endif

# These two let loops with sqrt and comparisons vectorise, and change no result.
add_project_arguments(
  cc.get_supported_arguments('-fno-math-errno', '-fno-trapping-math'),
  language: 'c',
)

cython = [find_program('cython'), '-3']
foreach directive : ['boundscheck=False', 'wraparound=False', 'initializedcheck=False', 'cdivision=True']
  cython += ['-X', directive]
endforeach
cythonize = cython + [
  '-M', '-I', meson.project_source_root(), '--shared', 'sklin._kernels._cython',
  '@INPUT@', '-o', '@OUTPUT@',
]

# Cython's memoryview support, compiled once for all kernels.
shared_utilities = custom_target(output: '_cython.c', command: cython + ['--generate-shared', '@OUTPUT@'])
detector = custom_target(
  input: 'sklin/_kernels/_cpu.pyx', output: '_cpu.c', depfile: '_cpu.c.dep', command: cythonize,
)
foreach name, source : {'_cython': shared_utilities, '_cpu': detector}
  py.extension_module(name, source, subdir: 'sklin/_kernels', install: true)
endforeach

foreach folder, names : kernels
  foreach name : names
    c_name = f'@folder@_@name@.c'
    source = custom_target(
      input: f'sklin/_kernels/@folder@/@name@.pyx',
      output: c_name,
      depfile: c_name + '.dep',
      command: cythonize,
    )
    foreach level, flags : level_flags
      if level in get_option('levels')
        py.extension_module(
          name,
          source,
          c_args: flags + cc.get_supported_arguments(folder_flags[folder]),
          build_subdir: level / folder,
          subdir: 'sklin/_kernels' / level / folder,
          install: true,
        )
      endif
    endforeach
  endforeach
endforeach

install_subdir('sklin', install_dir: py.get_install_dir(), install_tag: 'python-runtime')
