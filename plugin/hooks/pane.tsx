// The Checkpoints pane: a list, and in its place whatever a key has asked for.
import type { EngineInterface, On } from 'claude-code'
import { ask, command, reason, type Checkpoint } from './binary'
import { pause, resume } from './pause'
import { session } from './session'

const id = 'checkpoints'

type Page = { title: string; text: string; isPatch?: true; restores?: Checkpoint }

let checkpoints: Checkpoint[] = []
let chosen: string | undefined
let page: Page | undefined

/** Reports whether there is a place to draw the pane. */
export async function openPane($: EngineInterface): Promise<boolean> {
  await list($)
  chosen = checkpoints[0]?.id
  return (await $.ui.open({ id, title: 'Checkpoints', focus: true, closeOnEscape: true, rows: 20 })).isPlaced
}

async function list($: EngineInterface) {
  try {
    checkpoints = (await ask($, 'checkpoints', {})).checkpoints
    turnTo($, undefined)
  } catch (error) {
    turnTo($, { title: 'The checkpoints cannot be read', text: reason(error) })
  }
}

function turnTo($: EngineInterface, next: Page | undefined) {
  page = next
  $.ui.invalidate('ui.render')
}

async function diff($: EngineInterface, checkpoint: Checkpoint) {
  turnTo($, { title: `Changes since ${checkpoint.label}`, text: await command($, 'diff', checkpoint.id), isPatch: true })
}

async function resumeFrom($: EngineInterface, checkpoint: Checkpoint) {
  turnTo($, { title: `Resume from ${checkpoint.label}`, text: await resume($, checkpoint.id) })
}

async function previewRestore($: EngineInterface, checkpoint: Checkpoint) {
  const text = await command($, 'restore', `${checkpoint.id} --dry-run`)
  turnTo($, { title: `Restore the files to ${checkpoint.label}?`, text, restores: checkpoint })
}

// Files must not change under a running turn.
async function restore($: EngineInterface, checkpoint: Checkpoint) {
  const title = `Restore of ${checkpoint.label}`
  turnTo($, { title, text: 'Working…' })
  const paused = session.turn ? `${await pause($, '')}\n` : ''
  turnTo($, { title, text: paused + (await command($, 'restore', checkpoint.id)) })
}

function colourOf(line: string): string | undefined {
  if (/^(\+\+\+|---|@@|diff )/.test(line)) return 'cyan'
  return line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : undefined
}

export function drawPane(on: On) {
  on('ui.focus', { component: 'Pane', requestId: id }, ($, e, next) => {
    if (checkpoints.some(checkpoint => checkpoint.id === e.element)) {
      chosen = e.element
      $.ui.invalidate('ui.render')
    }
    return next(e)
  })

  on('ui.render', { component: 'Pane', requestId: id }, ($, e) => {
    const { Box, Text, Button } = $.ui.resolve(e)
    if (page) {
      const { title, text, isPatch, restores } = page
      return (
        <Box flexDirection="column">
          <Text bold>{title}</Text>
          <Box gap={3}>
            {restores ? <Button key="confirm" plain hotkey="y" onPress={() => restore($, restores)}>yes, restore</Button> : null}
            <Button key="back" plain autoFocus hotkey="b" onPress={() => list($)}>back</Button>
          </Box>
          {text.split('\n').map(line => <Text color={isPatch && colourOf(line)}>{line || ' '}</Text>)}
        </Box>
      )
    }
    const current = checkpoints.find(checkpoint => checkpoint.id === chosen) ?? checkpoints[0]
    if (!current) return <Text>No checkpoints yet. /check-save makes one, and so does every pause.</Text>
    return (
      <Box flexDirection="column">
        <Text bold>Checkpoints, newest first</Text>
        <Box columnGap={3} flexWrap="wrap">
          <Button key="diff" plain hotkey="d" onPress={() => diff($, current)}>diff</Button>
          <Button key="resume" plain hotkey="r" onPress={() => resumeFrom($, current)}>resume from it</Button>
          <Button key="restore" plain hotkey="f" onPress={() => previewRestore($, current)}>restore its files</Button>
        </Box>
        <Text dimColor>↑↓: choose   esc: close</Text>
        {checkpoints.map(checkpoint => (
          <Button key={checkpoint.id} plain {...(checkpoint === current && { autoFocus: true })} onPress={() => diff($, checkpoint)}>
            {`${checkpoint === current ? '›' : ' '} ${checkpoint.label}  `}
            <Text dimColor>{checkpoint.detail}</Text>
          </Button>
        ))}
      </Box>
    )
  })
}
