// REFs as people read and type them.
import { h } from './dom.js'
import { visible, when } from './format.js'
import { project } from './state.js'

/** @param {string} ref */
export function momentName(ref) {
  const [, before, step] = /^(before)?@(\d+)$/.exec(ref) ?? []
  if (step) return `${before ? 'before' : 'after'} step ${step}`
  const checkpoint = project.checkpoints.find(({ id }) => id === ref)
  return visible(checkpoint ? checkpoint.name || `the checkpoint of ${when(checkpoint.time)}` : ref)
}

/** A field for a REF that suggests the checkpoints, and reads a bare number as a step. @param {string} label @param {string} value */
export function momentField(label, value) {
  const named = project.checkpoints.filter(({ name, kind }) => name && kind === 'named')
  const input = h('input', {
    type: 'text', value: named.find(({ id }) => id === value)?.name ?? value, list: `moments-${label}`, required: true, spellcheck: 'false', autocomplete: 'off', 'data-key': `moment-${label}`,
    title: 'A checkpoint’s name, @12, before@12, @10m, @14:30 or now',
  })
  const suggestions = h('datalist', { id: `moments-${label}` }, h('option', { value: 'now' }), named.map(({ name, time }) => h('option', { value: name }, when(time))))
  return {
    element: h('label', 'moment', h('span', 'muted', label), input, suggestions),
    ref() {
      const text = input.value.trim()
      return /^\d+$/.test(text) && !named.some(({ name }) => name === text) ? `@${text}` : text
    },
  }
}
