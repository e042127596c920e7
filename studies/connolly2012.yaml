# Two regions of the data set ak6, from t maps to the interaction of model and region.
# docs/subjects.md goes through it. ak6.yaml is a searchlight through the same data.
name: connolly2012
title: Six animal species in early visual and ventral temporal cortex
description: >-
  Eight subjects of Connolly et al. (2012) saw two primates, two birds and two insects. The t maps
  are from a third party's copy. Six stimuli give a test over stimuli little power, and the paper's
  model of V1 is not among the data: this study shows the analyses of subjects, controls and
  regions, and tests no claim of the paper. Voxels that are zero in a run's maps are dropped, except
  in the two targets "with zeros", which are there to compare with other programs. The files
  list the species by class and not by time, so the note on the order of trials doesn't apply.
citations:
  - Connolly AC, Guntupalli JS, Gors J, Hanke M, Halchenko YO, Wu YC, Abdi H, Haxby JV (2012). The
    representation of biological classes in the human brain. Journal of Neuroscience 32, 2608-2618.

stimuli:
  table: connolly2012.stimuli.tsv

targets:
  EV: &maps
    kind: betas
    title: Early visual
    betas: data:ak6/data/{subject}/glm_T_stats_{run}.nii.gz   # the odd and the even runs
    trials: connolly2012.stimuli.tsv                           # each file has its six rows
    mask: data:ak6/data/{subject}/ev_mask.nii.gz
    subjects: [s01, s02, s03, s04, s05, s06, s07, s08]
    distance: correlation
  VT:
    <<: *maps
    title: Ventral temporal
    mask: data:ak6/data/{subject}/vt_mask.nii.gz
  # A few voxels of the masks lie outside the brain. These two keep them, as a plain script would.
  EV_with_zeros:
    <<: *maps
    title: Early visual with zeros
    keep_zeros: true
  VT_with_zeros:
    <<: *maps
    title: Ventral temporal with zeros
    mask: data:ak6/data/{subject}/vt_mask.nii.gz
    keep_zeros: true

models:
  behaviour: {kind: rdms, files: data:ak6/data/gt_rdm.npy, title: Behaviour}
  class: {kind: labels, columns: [class], title: Class, basis: model-labelled}
  insect: {kind: labels, columns: [insect], title: Insect or not, basis: model-labelled}

inference: {measure: pearson}

analyses:
  regions: {kind: target_comparison, targets: [VT, EV], models: [behaviour, class, insect]}
  beyond_class: {kind: partial, target: VT, models: [behaviour], controls: [class]}
  weights: {kind: regression, target: VT, models: [class, insect]}
