site_name: tokfw
site_description: A tokenizer framework that is exact, open to plugins, and fast
site_dir: build/site
use_directory_urls: false # so the pages also open from the disk

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: teal }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal }

hooks: [scripts/site_pages.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.mypy, .] # .mypy holds plugins/ under its installed name
          options:
            docstring_style: null
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Overview: index.md
      - First steps: start.md
      - Changelog: changelog.md
  - How-to guides:
      - Run an existing program on tokfw: transformers.md
      - Stand in for tokenizers or tiktoken: interfaces.md
      - Move from another library: migrating.md
      - Load and save a tokenizer: loading.md
      - Encode and decode: encoding.md
      - Chat and stream: generation.md
      - Cut documents into chunks: chunking.md
      - Tokenize a corpus: corpus.md
      - Train a vocabulary: training.md
      - Sample tokenizations: sampling.md
      - Compare tokenizers: comparing.md
      - Recipes for research: recipes.md
      - Write a plugin: plugin-tutorial.md
      - Add a model family: family-tutorial.md
      - A real plugin, RWKV: rwkv.md
      - Write a kernel: kernels.md
  - Reference:
      - Commands: commands.md
      - Components: components.md
      - File formats: formats.md
      - Input documents: documents.md
      - The plugin interface: plugins.md
      - Differences from other libraries: compatibility.md
      - Limits: limits.md
      - Python API:
          - The core: api/core.md
          - Chat, corpora and training: api/tools.md
          - Integrations: api/integrations.md
          - For plugins: api/plugins.md
          - The bundled plugins: api/bundled.md
  - Explanation:
      - Architecture: architecture.md
      - Performance: performance.md
      - Contributing: contributing.md
