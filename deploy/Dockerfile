# From the repository's root: docker build --file deploy/Dockerfile --tag okayed .
FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/okayed UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /src

# The dependencies come first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock ./
COPY client/pyproject.toml client/
RUN uv sync --frozen --no-default-groups --extra openai --no-install-workspace
COPY . .
RUN uv sync --locked --no-default-groups --extra openai --no-editable

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home okayed && install --directory --owner okayed --mode 700 /data
COPY --from=build /opt/okayed /opt/okayed
ENV PATH=/opt/okayed/bin:$PATH OKAYED_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["okayed"]
CMD ["serve", "--host", "0.0.0.0"]
