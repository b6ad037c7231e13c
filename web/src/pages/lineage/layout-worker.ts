import { layOut, type Sketch } from "./layout.ts";

addEventListener("message", ({ data }: MessageEvent<Sketch>) => postMessage(layOut(data)));
