# From real BOLD runs to an RDM, with correlation distance and with crossnobis, the default.
name: haxby2001
title: Eight object categories in one slice of real BOLD data
description: >-
  One subject of Haxby et al. (2001) saw blocks of eight categories in each of 12 runs. The data
  are the single slice that PyMVPA distributes. One subject gives no noise ceiling, and eight
  conditions give little power: this study shows the fMRI steps, and tests no claim of the paper.
citations:
  - Haxby et al. (2001), as distributed by PyMVPA under CC BY-SA 3.0.

stimuli:
  table: haxby2001.stimuli.tsv

targets:
  slice: &runs
    kind: bold
    title: Slice (correlation)
    bold: data:haxby2001/mvpa2/data/haxby2001/sub{subject}/BOLD/task001_run{run}/bold_1slice.nii.gz
    events: data:haxby2001/mvpa2/data/haxby2001/sub{subject}/BOLD/task001_run{run}/bold_events.tsv
    confounds: data:haxby2001/mvpa2/data/haxby2001/sub{subject}/BOLD/task001_run{run}/bold_moest.txt
    mask: data:haxby2001/mvpa2/data/mask.nii.gz
    glm: {motion_format: fsl}
    subjects: [001]
    distance: correlation
  crossnobis:
    <<: *runs
    title: Slice (crossnobis)
    distance: crossnobis
    select: {voxels: 200}

models:
  animacy: {kind: labels, columns: [animacy], title: Animacy, basis: model-labelled}
  category: {kind: labels, columns: [category], title: Category, basis: model-labelled}
