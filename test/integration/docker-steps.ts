import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join, posix, relative } from 'node:path';
import { run } from '../demo/programs.js';

// Follows a Dockerfile with no Docker engine. A folder stands for each stage's file system, and this machine's Node for
// the base image. That shows that the steps give a working server; it does not test the base image or isolation.

export const requirePartner = createRequire(new URL('partners/package.json', import.meta.url));

export interface Image {
  /** The folder that stands for `/`. */
  readonly root: string;
  readonly env: Record<string, string>;
  workdir: string;
  user?: { uid: number; gid: number };
  volume?: string;
  port?: string;
  healthcheck?: string[];
  entrypoint?: string[];
  cmd?: string[];
}

/** Moves the absolute paths of a command under the image's root. */
export function rooted(image: Image, command: string): string {
  return command.replace(/(?<=^|\s)\/(?=\w)/g, `${image.root}/`);
}

/** The instructions of each stage of `context`'s Dockerfile, by the stage's name. */
export function readStages(context: string): Map<string, any[]> {
  const dockerfile = requirePartner('dockerfile-ast').DockerfileParser.parse(readText(context, 'Dockerfile'));
  const stages = new Map<string, any[]>();
  let stage: any[];
  for (const instruction of dockerfile.getInstructions()) {
    if (instruction.getKeyword() === 'FROM') stages.set(instruction.getBuildStage(), (stage = []));
    stage.push(instruction);
  }
  return stages;
}

/** Builds the named stages in order under `scratch`, and gives the last. */
export async function buildImage(context: string, scratch: string, names: readonly string[]): Promise<Image> {
  const instructions = readStages(context);
  const ignore = requirePartner('@balena/dockerignore')().add(readText(context, '.dockerignore'));
  const stages = new Map<string, Image>();
  let image: Image;

  for (const instruction of names.flatMap((name) => instructions.get(name))) {
    const words = instruction.getArguments().map((argument) => argument.getValue());
    const execForm = () => JSON.parse(instruction.getArgumentsContent().replace(/^[^[]*/, ''));
    const inImage = (path) => join(image.root, posix.resolve(image.workdir, path));
    switch (instruction.getKeyword()) {
      case 'FROM': {
        const name = instruction.getBuildStage();
        const base = stages.get(words[0]);
        image = { workdir: '/', ...base, root: join(scratch, name), env: { ...base?.env } };
        if (base) cpSync(base.root, image.root, { recursive: true, verbatimSymlinks: true });
        stages.set(name, image);
        break;
      }
      case 'WORKDIR':
        mkdirSync(inImage(words[0]), { recursive: true });
        image.workdir = posix.resolve(image.workdir, words[0]);
        break;
      case 'COPY': {
        const stage = instruction.getFromFlag()?.getValue();
        const from = stage ? stages.get(stage).root : context;
        const filter = (path) => Boolean(stage) || !ignore.ignores(relative(context, path));
        const target = words.at(-1);
        for (const source of words.slice(0, -1).map((path) => join(from, path))) {
          if (!filter(source)) throw new Error(`.dockerignore keeps ${source} out of the build.`);
          const name = statSync(source).isFile() && target.endsWith('/') ? basename(source) : '';
          cpSync(source, join(inImage(target), name), { recursive: true, verbatimSymlinks: true, filter });
        }
        break;
      }
      case 'RUN':
        await run('sh', ['-c', rooted(image, instruction.getArgumentsContent())], {
          cwd: inImage('.'),
          env: { ...process.env, NODE_ENV: undefined, ...image.env },
          ...image.user,
        });
        break;
      case 'ENV':
        for (const property of instruction.getProperties()) image.env[property.getName()] = property.getValue();
        break;
      case 'USER': {
        const [uid, gid] = words[0].split(':').map(Number);
        image.user = { uid, gid };
        break;
      }
      case 'VOLUME':
        image.volume = words[0];
        break;
      case 'EXPOSE':
        image.port = words[0];
        break;
      case 'HEALTHCHECK':
        image.healthcheck = execForm();
        break;
      case 'ENTRYPOINT':
        image.entrypoint = execForm();
        break;
      case 'CMD':
        image.cmd = execForm();
        break;
      default:
        throw new Error(`Teach docker-steps.ts the instruction ${instruction.getKeyword()}.`);
    }
  }
  return image;
}

function readText(folder: string, file: string): string {
  return readFileSync(join(folder, file), 'utf8');
}
