# Both look at the whole project, since an edit to any file can lose frame pointers in another.
- id: fpguard
  name: fpguard
  description: Check that a profiler will get whole, named stacks from what this ships.
  entry: fpguard check
  language: rust
  pass_filenames: false
  always_run: true
- id: fpguard-fix
  name: fpguard fix
  description: Make the safe edits that keep stacks whole and named.
  entry: fpguard fix
  language: rust
  pass_filenames: false
  always_run: true
