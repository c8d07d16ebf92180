import { h, render } from "preact";
import { takeToken } from "./api";
import { App } from "./app";
import { follow } from "./connection";

takeToken();
render(<App />, document.body.appendChild(document.createElement("div")));
void follow();
