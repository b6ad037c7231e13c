import { killEveryWrite } from "./kills.ts";

killEveryWrite("postgres");
